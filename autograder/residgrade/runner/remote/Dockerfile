# The image in which `residgrade grade --via docker` runs students' code. It holds no course files.
ARG PYTHON
FROM docker.io/library/python:${PYTHON}-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends libseccomp2 \
    && rm -rf /var/lib/apt/lists/*

COPY requirements.txt /recipe/
RUN pip install --no-cache-dir --requirement /recipe/requirements.txt
COPY *.whl /recipe/
# Running nothing once builds Matplotlib's list of fonts, which would otherwise slow each start.
RUN pip install --no-cache-dir /recipe/*.whl \
    && python -c "import residgrade.runner; residgrade.runner.can_confine()"

# Without Landlock, file modes keep students apart, so no folder may be open to every account.
# The engine mounts those under /dev afresh at each start.
RUN find / -xdev -type d -perm -o+w -exec chmod o-w {} +
ENV RESIDGRADE_CONTAINER=1
ENTRYPOINT ["sh", "-c", "chmod -f o-w /dev/shm /dev/mqueue; exec \"$@\"", "sh"]
CMD ["residgrade", "worker"]
