"""`network.custom`: reading a user's Keras model into a graph. Importing `encoder` loads TensorFlow and Keras."""
