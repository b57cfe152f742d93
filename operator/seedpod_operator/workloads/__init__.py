"""The children of a Study or a Render: building them, finding them, and judging how they ended."""
