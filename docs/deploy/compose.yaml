# A cluster on one machine. README.md says what to put in .env and tls/.
name: countersign

x-countersign: &countersign
  build:
    context: ../..
    dockerfile: docs/deploy/Dockerfile
  init: true
  restart: unless-stopped
  stop_grace_period: 45s
  env_file: .env
  environment:
    DATABASE_URL: postgresql://countersign:${POSTGRES_PASSWORD:?Set it in .env}@postgres/countersign
    REDIS_URL: redis://redis:6379/0
    COUNTERSIGN_PUBLIC_URL: ${COUNTERSIGN_PUBLIC_URL:?Set it in .env}
    COUNTERSIGN_TRUSTED_PROXIES: 172.29.0.2
  # It holds keys.json, which all processes must share.
  volumes: [home:/data]

x-web: &web
  <<: *countersign
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
  healthcheck:
    test:
      - CMD
      - python
      - -c
      # Not through HTTP_PROXY, which .env or Docker itself may set.
      - import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/readyz')
    interval: 5s
    start_period: 2m

x-jobs: &jobs
  <<: *countersign
  # A web process migrates the database.
  depends_on:
    web1: {condition: service_healthy}

services:
  proxy:
    image: nginx:stable
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
      - ./tls:/etc/nginx/tls:ro
    networks:
      default: {ipv4_address: 172.29.0.2}
    depends_on:
      web1: {condition: service_healthy}
      web2: {condition: service_healthy}

  # Fixed addresses, because nginx looks each name up only once.
  web1:
    <<: *web
    networks:
      default: {ipv4_address: 172.29.0.11}
  web2:
    <<: *web
    networks:
      default: {ipv4_address: 172.29.0.12}

  worker:
    <<: *jobs
    command: celery -A config.celery worker --queues celery
  slow-worker:
    <<: *jobs
    command: celery -A config.celery worker --queues slow
  beat:
    <<: *jobs
    command: celery -A config.celery beat --schedule /data/beat-schedule

  postgres:
    image: postgres:15
    restart: unless-stopped
    command: postgres -c max_connections=200
    environment:
      POSTGRES_USER: countersign
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, countersign]
      interval: 5s

  redis:
    image: redis:7
    restart: unless-stopped
    # It holds no record, so it needs no disk.
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

networks:
  default:
    ipam:
      config: [{subnet: 172.29.0.0/24, ip_range: 172.29.0.128/25}]

volumes:
  home:
  postgres:
