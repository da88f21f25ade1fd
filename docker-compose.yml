# A whole stack on one machine: `docker compose up`, then open http://127.0.0.1:3000
# for the dashboard, or http://127.0.0.1:8080 to try a post.
# Nothing here has a password, so every published port stays on loopback.
name: tactful

x-tactful: &tactful
  build:
    context: .
    dockerfile: deploy/Dockerfile
    target: cpu
  pull_policy: build
  init: true
  read_only: true
  tmpfs: ["/tmp:exec"]  # On a GPU, Triton loads what it compiles from here.
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  kafka:
    image: apache/kafka:4.1.1
    ports: ["127.0.0.1:${KAFKA_HOST_PORT:-9092}:9092"]
    environment:
      CLUSTER_ID: dGFjdGZ1bC1jb21wb3NlMQ
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      # Containers connect to kafka:19092, programs on the host to 127.0.0.1:9092.
      KAFKA_LISTENERS: CONTAINERS://:19092,HOST://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: CONTAINERS://kafka:19092,HOST://127.0.0.1:${KAFKA_HOST_PORT:-9092}
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTAINERS:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_NUM_PARTITIONS: 6
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LOG_RETENTION_HOURS: 24
      KAFKA_LOG_ROLL_HOURS: 1
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      # Kafka's own tools would start a JVM for every check.
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/19092"]
      interval: 5s
      start_period: 120s

  worker:
    <<: *tactful
    environment:
      TACTFUL_BROKERS: kafka:19092
      TACTFUL_METRICS_HOST: 0.0.0.0  # For Prometheus. The port is not published.
    depends_on:
      kafka: {condition: service_healthy}
    restart: on-failure
    stop_grace_period: 35s

  server:
    <<: *tactful
    command: [serve]
    environment:
      TACTFUL_HOST: 0.0.0.0
      TACTFUL_NO_API_KEYS: "true"  # Only this machine and the stack's containers reach it.
    ports: ["127.0.0.1:${SERVER_PORT:-8080}:8080"]
    restart: on-failure
    stop_grace_period: 35s

  producer:
    <<: *tactful
    entrypoint: [python, /demo_producer.py, "kafka:19092", tweets]
    volumes: ["./deploy/demo_producer.py:/demo_producer.py:ro"]
    # The image's check is for tactful. Disabling it fails `up --wait` before Compose 5.0.2.
    healthcheck:
      test: [CMD, bash, -c, "</dev/tcp/kafka/19092"]
    depends_on:
      worker: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    volumes:
      - ./deploy/prometheus/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.3.1
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    environment:
      # Anyone who reaches it may look, and nobody can log in to change it.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/tactful.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    volumes:
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    depends_on: [prometheus]

volumes:
  kafka:
  prometheus:
