# mnemowatch on Postgres. docs/operations.md says how to make the .env file that this reads.
name: mnemowatch

services:
  mnemowatch:
    build: .
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy
    environment:
      DATABASE_URL: postgres://mnemowatch@postgres/mnemowatch?sslmode=disable
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      MNEMOWATCH_KEY: ${MNEMOWATCH_KEY:?set it in .env}
      MNEMOWATCH_PUBLIC_URL: ${MNEMOWATCH_PUBLIC_URL:-http://localhost:8741}
      MNEMOWATCH_TRUSTED_PROXIES: ${MNEMOWATCH_TRUSTED_PROXIES:-}
    ports:
      - 127.0.0.1:8741:8741
    volumes:
      - data:/data
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
    stop_grace_period: 30s

  postgres:
    image: postgres:15
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: mnemowatch
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, as the image's first start runs a temporary server on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, mnemowatch]
      interval: 2s
      retries: 30

volumes:
  data:
  postgres:
