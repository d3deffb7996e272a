FROM python:3.12-slim-bookworm

# Warehouse drivers, as in --build-arg EXTRAS=snowflake,bigquery
ARG EXTRAS=""
RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir --constraint /source/constraints.txt "/source${EXTRAS:+[$EXTRAS]}"

RUN useradd --create-home --uid 10001 groundbook && install -d -o groundbook /models
USER groundbook
WORKDIR /home/groundbook
ENV HF_HOME=/models PYTHONUNBUFFERED=1

EXPOSE 8000
CMD ["uvicorn", "groundbook.asgi:application", "--host", "0.0.0.0", "--port", "8000"]
