# A fleet on one machine. docs/kubernetes.md says how to start it.
name: conclave

x-role: &role
  build: ../..
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  healthcheck:
    test:
      - CMD
      - bash
      - -c
      - exec 3<>/dev/tcp/127.0.0.1/8080 && printf 'GET /readyz HTTP/1.0\r\n\r\n' >&3 && grep -qx ready <&3
    interval: 5s
    start_period: 60s

# A name with no value is passed on from .env or the shell, if it is set there.
x-every-role: &every-role
  CONCLAVE_NATS_URL: nats://nats:4222
  CONCLAVE_MODEL:
  CONCLAVE_BASE_URL:
  CONCLAVE_CONTEXT_TOKENS:

x-not-workers: &not-workers
  CONCLAVE_DATABASE_URL: postgres://conclave:${POSTGRES_PASSWORD:?set it in .env, to letters and digits}@postgres:5432/conclave
  CONCLAVE_MODE:
  CONCLAVE_GITHUB_URL:
  CONCLAVE_GITHUB_APP_ID:
  CONCLAVE_GITHUB_APP_KEY:
  CONCLAVE_GITHUB_TOKEN:
  CONCLAVE_GITEA_URL:
  CONCLAVE_GITEA_TOKEN:

services:
  gateway:
    <<: *role
    command: [gateway]
    environment:
      <<: [*every-role, *not-workers]
      CONCLAVE_WEBHOOK_SECRET:
      CONCLAVE_GIT_HOSTS:
      CONCLAVE_DRAIN_TIMEOUT: 60s
    stop_grace_period: 90s
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:50051:50051"]
    volumes: ["mirrors:/var/lib/conclave"]
    networks: [default, queue, database]
    depends_on: [nats, postgres]

  aggregator:
    <<: *role
    command: [aggregator]
    environment:
      <<: [*every-role, *not-workers]
      CONCLAVE_DRAIN_TIMEOUT: 10s
    stop_grace_period: 30s
    networks: [default, queue, database]
    depends_on: [nats, postgres]

  worker:
    <<: *role
    command: [worker]
    environment:
      <<: *every-role
      CONCLAVE_API_KEY:
      ANTHROPIC_API_KEY:
      OPENAI_API_KEY:
      CONCLAVE_DRAIN_TIMEOUT: 540s
    stop_grace_period: 570s
    scale: 2
    networks: [default, queue]
    # They stop after the workers, which need them while they drain.
    depends_on: [gateway, aggregator]

  nats:
    image: nats:2.10-alpine
    command: [nats-server, --jetstream, --store_dir, /data]
    restart: unless-stopped
    volumes: ["nats:/data"]
    networks: [queue]

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: conclave
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, to letters and digits}
    restart: unless-stopped
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [database]

networks:
  queue: {internal: true}
  database: {internal: true}

volumes:
  mirrors:
  nats:
  postgres:
