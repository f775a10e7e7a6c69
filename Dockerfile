FROM python:3.13-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY . .
RUN UV_PROJECT_ENVIRONMENT=/opt/signbook \
    uv sync --frozen --no-dev --all-extras --no-editable --compile-bytecode --no-cache

FROM python:3.13-slim
# tini reaps the git processes that a timeout or a dead worker leaves behind.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 signbook \
    && install --directory --owner signbook --group signbook --mode 700 /data
COPY --from=build /opt/signbook /opt/signbook
ENV PATH=/opt/signbook/bin:$PATH SIGNBOOK_HOME=/data SIGNBOOK_ALLOW_LOCAL_PATHS=false
USER signbook
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["tini", "--", "signbook"]
CMD ["serve", "--host", "0.0.0.0"]
