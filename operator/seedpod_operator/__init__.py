"""The Kubernetes operator for Study and Render resources."""
