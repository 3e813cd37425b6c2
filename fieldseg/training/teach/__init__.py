"""A page for brushing plant and soil on pictures, and the model that the strokes give."""
