import pytest


@pytest.fixture(autouse=True)
def cache_folder(monkeypatch, tmp_path_factory, request):
    """No test reads or fills the user's cache, or another test's."""
    folder = tmp_path_factory.getbasetemp() / "caches" / str(hash(request.node.nodeid))
    monkeypatch.setenv("WARPSAFE_CACHE", str(folder))
    return folder
