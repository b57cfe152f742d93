"""One pass over a Study or a Render, which brings its children and its status in line with its spec."""
