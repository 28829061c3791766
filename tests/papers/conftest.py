import pytest


@pytest.fixture
def untrained_backbones(monkeypatch):
    """Keeps the default tests off the network."""
    import timm

    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, pretrained, **kw: create(name, **kw))
