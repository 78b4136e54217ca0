"""The OpenCL back end: kernels are generated from the Plan and the templates in spikenet/kernels."""
