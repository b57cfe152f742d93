from tests.core.conftest import gcs_proxy, proxy, realistic_location, s3_proxy, set_limit

__all__ = ["gcs_proxy", "proxy", "realistic_location", "s3_proxy", "set_limit"]
