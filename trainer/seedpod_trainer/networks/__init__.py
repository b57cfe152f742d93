"""Networks: their shapes and first weights in NumPy, and their TensorFlow form for learning."""
