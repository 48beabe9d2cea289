import pytest


@pytest.fixture(scope="module")
def quick_builds():
    """These programs are large and run briefly, so optimising them would only cost time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CXXFLAGS_PROGRAM", "-O0")
        yield
