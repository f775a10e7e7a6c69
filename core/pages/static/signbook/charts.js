// Draws each <canvas data-chart> that the {% chart %} tag makes, also after an htmx swap or a change of theme.

(() => {
  const PALETTE = ["#0d9488", "#6366f1", "#f59e0b", "#ec4899", "#0ea5e9", "#84cc16", "#a855f7", "#94a3b8"];
  const TONES = { good: "#0d9488", warning: "#f59e0b", bad: "#ef4444", info: "#6366f1", muted: "#7b8798", other: "#7dd3fc", special: "#ec4899", violet: "#a855f7" };
  const REFERENCE = { type: "line", order: -1, borderWidth: 1.5, borderDash: [5, 4], pointRadius: 0, pointStyle: "line" };
  const MARK = { type: "line", order: -1, showLine: false, pointRadius: 5, pointHoverRadius: 7, borderWidth: 2, clip: false };
  const NARROW_BARS = { bar: { barPercentage: 1, categoryPercentage: 1 } };
  const CAPTION_HEIGHT = 18;
  // In pixels, about.
  const LETTER_WIDTH = 7, AXIS_SIZE = 60, BAR_HEIGHT = 24;
  const LONGEST_LABEL = 20;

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
      pointStyle: kind === "line" ? "circle" : "rect",
      pointRadius: series.values.length > 30 ? 0 : 2,
      ...(series.reference && { ...REFERENCE, stack: series.name }),
      ...(series.mark && { ...MARK, pointStyle: series.mark }),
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
    const { kind, unit, stacked, labels, links, marker, named, captions, series } = JSON.parse(canvas.dataset.chart);
    const dark = document.documentElement.classList.contains("dark");
    const color = dark ? "#9ca3af" : "#6b7280";
    const box = canvas.parentElement;
    const needed = labels.length * (Math.max(...labels.map((label) => label.length)) + 1) * LETTER_WIDTH;
    const [along, up] = named && needed > box.clientWidth - AXIS_SIZE ? "yx" : "xy";
    // Chart.js would cut off the start of a long label. The tooltip has all of it.
    const shortened = (index) => labels[index].slice(0, LONGEST_LABEL) + (labels[index].length > LONGEST_LABEL ? "…" : "");
    box.style.minHeight = along === "y" ? `${labels.length * BAR_HEIGHT + AXIS_SIZE}px` : "";
    Chart.getChart(canvas)?.destroy();
    new Chart(canvas, {
      type: kind,
      data: { labels, datasets: series.map((one, index) => dataset(one, index, kind)) },
      plugins: marker ? [markerPlugin(marker, color)] : [],
      options: {
        layout: { autoPadding: !captions.length, padding: { top: marker ? CAPTION_HEIGHT : 0 } },
        animation: false,
        maintainAspectRatio: false,
        indexAxis: along,
        ...(captions.length && { datasets: NARROW_BARS }),
        interaction: { mode: "index", axis: along, intersect: false },
        onClick: (_, [column]) => links[column?.index] && location.assign(links[column.index]),
        onHover: (_, [column]) => (canvas.style.cursor = links[column?.index] ? "pointer" : ""),
        plugins: {
          legend: { display: series.length > 1, position: "bottom", labels: { color, usePointStyle: true, boxHeight: 10 } },
          tooltip: {
            filter: (item) => item.raw !== null && !series[item.datasetIndex].mark,
            callbacks: {
              title: ([item]) => captions[item?.dataIndex],
              label: (item) => `${item.dataset.label}: ${format(item.raw, unit, true)}`,
            },
          },
        },
        scales: {
          [along]: {
            stacked,
            grid: { display: false },
            ...(captions.length && { offset: true }),
            ticks: { color, maxRotation: 0, autoSkip: !named, autoSkipPadding: 12, ...(along === "y" && { callback: shortened }) },
          },
          [up]: {
            stacked,
            beginAtZero: true,
            ...(captions.length && { afterFit: (scale) => (scale.width = AXIS_SIZE) }),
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
