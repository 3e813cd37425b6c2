"""From pixels to a plant mask: features, model files, the plain reference and the kernels."""
