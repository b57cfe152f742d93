from tests.core.conftest import faithful_location, proxy

__all__ = ["faithful_location", "proxy"]
