from tests.core.conftest import proxy, realistic_location

__all__ = ["proxy", "realistic_location"]
