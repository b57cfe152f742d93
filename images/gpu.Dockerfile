# The trainer with TensorFlow's CUDA build and NVIDIA's libraries. The node supplies the driver.
ARG TRAINER_IMAGE
FROM ${TRAINER_IMAGE}

ARG UV_VERSION=0.13.15
USER root
COPY images/gpu.txt /usr/share/seedpod/gpu.lock
RUN pip uninstall --quiet --yes tensorflow-cpu && sh /usr/share/seedpod/install-locked.sh /usr/share/seedpod/gpu.lock
# GKE mounts the driver here, and leaves it to the image to look there. NVIDIA's container toolkit reads the last variable.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64:/usr/local/nvidia/lib \
    PATH=$PATH:/usr/local/nvidia/bin \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 1000:1000
