"""The pydantic models behind validation, the CRD schemas and the reference page."""
