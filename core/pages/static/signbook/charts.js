// Draws each <canvas data-chart> that the {% chart %} tag makes, also after an htmx swap or a change of theme.

(() => {
  const PALETTE = ["#0d9488", "#6366f1", "#f59e0b", "#ec4899", "#0ea5e9", "#84cc16", "#a855f7", "#94a3b8"];
  const TONES = { good: "#0d9488", warning: "#f59e0b", bad: "#ef4444", info: "#6366f1", muted: "#7b8798", other: "#7dd3fc" };
  const REFERENCE = { type: "line", order: -1, borderWidth: 1.5, borderDash: [5, 4], pointRadius: 0 };
  const CAPTION_HEIGHT = 18;

  function format(value, unit, decimals) {
    const digits = unit === "$" && (decimals || value % 1) ? 2 : 0;
    const number = value.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: 2 });
    return unit === "$" ? `$${number}` : number + unit;
  }

  function dataset(series, index, kind) {
    const colour = TONES[series.tone] ?? PALETTE[index % PALETTE.length];
    return {
      label: series.name,
      data: series.values,
      backgroundColor: colour,
      borderColor: colour,
      borderWidth: kind === "line" ? 2 : 0,
      borderRadius: 2,
      maxBarThickness: 44,
      pointRadius: series.values.length > 30 ? 0 : 2,
      ...(series.reference && { ...REFERENCE, stack: series.name }),
    };
  }

  function markerPlugin([index, caption], color) {
    const afterDatasetsDraw = ({ ctx, chartArea, scales, data }) => {
      const x = scales.x.getPixelForValue(index) - chartArea.width / data.labels.length / 2;
      const isOnLeft = x < (chartArea.left + chartArea.right) / 2;
      ctx.save();
      Object.assign(ctx, { strokeStyle: color, fillStyle: color, textAlign: isOnLeft ? "left" : "right" });
      ctx.setLineDash([4, 3]);
      ctx.beginPath();
      ctx.moveTo(x, chartArea.top - CAPTION_HEIGHT);
      ctx.lineTo(x, chartArea.bottom);
      ctx.stroke();
      ctx.font = `12px ${Chart.defaults.font.family}`;
      ctx.fillText(caption, x + (isOnLeft ? 5 : -5), chartArea.top - 6);
      ctx.restore();
    };
    return { id: "marker", afterDatasetsDraw };
  }

  function draw(canvas) {
    const { kind, unit, stacked, labels, links, marker, series } = JSON.parse(canvas.dataset.chart);
    const dark = document.documentElement.classList.contains("dark");
    const color = dark ? "#9ca3af" : "#6b7280";
    Chart.getChart(canvas)?.destroy();
    new Chart(canvas, {
      type: kind,
      data: { labels, datasets: series.map((one, index) => dataset(one, index, kind)) },
      plugins: marker ? [markerPlugin(marker, color)] : [],
      options: {
        layout: { padding: { top: marker ? CAPTION_HEIGHT : 0 } },
        animation: false,
        maintainAspectRatio: false,
        interaction: { mode: "index", intersect: false },
        onClick: (_, [column]) => links[column?.index] && location.assign(links[column.index]),
        onHover: (_, [column]) => (canvas.style.cursor = links[column?.index] ? "pointer" : ""),
        plugins: {
          legend: { display: series.length > 1, position: "bottom", labels: { color, boxWidth: 10, boxHeight: 10 } },
          tooltip: {
            filter: (item) => item.raw !== null,
            callbacks: { label: (item) => `${item.dataset.label}: ${format(item.parsed.y, unit, true)}` },
          },
        },
        scales: {
          x: { stacked, grid: { display: false }, ticks: { color, maxRotation: 0, autoSkipPadding: 16 } },
          y: {
            stacked,
            beginAtZero: true,
            border: { display: false },
            grid: { color: dark ? "#ffffff14" : "#00000012" },
            ticks: { color, maxTicksLimit: 6, precision: unit ? 2 : 0, callback: (value) => format(value, unit) },
          },
        },
      },
    });
  }

  const drawWithin = (element) => element.querySelectorAll("canvas[data-chart]").forEach(draw);
  htmx.onLoad(drawWithin);
  new MutationObserver(() => drawWithin(document)).observe(document.documentElement, { attributeFilter: ["class"] });
})();
