import pytest


@pytest.fixture
def own_folder(transactional_db, settings, tmp_path):
    settings.DATA_FOLDER, settings.SECRET_KEY_FILE = tmp_path, tmp_path / "secret.key"
    return tmp_path
