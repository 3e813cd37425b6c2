"""Making models from labelled pictures, and judging them."""
