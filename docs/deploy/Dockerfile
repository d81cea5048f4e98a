# From the repository's root: docker build -f docs/deploy/Dockerfile -t countersign .

FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv
ENV UV_PROJECT_ENVIRONMENT=/opt/countersign UV_COMPILE_BYTECODE=1 UV_PYTHON_DOWNLOADS=never
WORKDIR /source
# The dependencies first, so that a change of code does not install them again.
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --no-install-project
COPY . .
RUN uv sync --locked --no-dev --no-editable

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home countersign && install -d -o countersign -m 700 /data
COPY --from=build /opt/countersign /opt/countersign
ENV PATH=/opt/countersign/bin:$PATH COUNTERSIGN_HOME=/data PYTHONUNBUFFERED=1
# The base image has no bytecode for the standard library, and its user could not write any.
RUN python -m compileall -q -x site-packages /usr/local/lib/python3.11
USER countersign
WORKDIR /home/countersign
VOLUME /data
EXPOSE 8000
CMD ["countersign", "serve", "--host", "0.0.0.0"]
