# Signbook scaled out. docs/deployment.md says what to put in .env.
name: signbook

x-signbook: &signbook
  build: .
  restart: unless-stopped
  env_file: .env
  environment:
    SIGNBOOK_DATABASE_URL: postgres://signbook:${POSTGRES_PASSWORD:?Set it in .env}@postgres/signbook
    SIGNBOOK_REDIS_URL: redis://redis/0
    # The proxy on the host reaches `web` through Docker's own network.
    SIGNBOOK_TRUSTED_PROXIES: ${SIGNBOOK_TRUSTED_PROXIES:-172.16.0.0/12,192.168.0.0/16}
    SIGNBOOK_SECRET_KEY: ${SIGNBOOK_SECRET_KEY:?Set it in .env}
    SIGNBOOK_ENCRYPTION_KEY: ${SIGNBOOK_ENCRYPTION_KEY:?Set it in .env}
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  web:
    <<: *signbook
    command: web --host 0.0.0.0
    # Loopback only: a TLS proxy on the host stands in front.
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://localhost:8000/healthz')"]
      start_period: 60s

  worker:
    <<: *signbook
    command: worker
    deploy: { replicas: 2 }

  beat:
    <<: *signbook
    command: beat

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: signbook
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # By TCP: on its first start, the image runs a passing server that listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, signbook]
      interval: 5s

  redis:
    image: redis:7
    restart: unless-stopped
    # Nothing in Redis needs to outlast a restart.
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  postgres:
