"""Where the settings say that the journal is."""

from audit.replicas import with_quorum
from gateway.errors import CannotStart
from gateway.services import stores
from gateway.services.folder import DataFolder
from gateway.settings import Settings, revealed


def check_journal_settings(settings: Settings) -> None:
    stores.check_journal_address(revealed(settings.clickhouse_url), settings.data_dir)
    if settings.clickhouse_quorum and not settings.clickhouse_url:
        raise CannotStart(
            "PEHRA_CLICKHOUSE_QUORUM needs PEHRA_CLICKHOUSE_URL: the embedded journal has no replicas."
        )


def journal_url_for(settings: Settings, folder: DataFolder) -> str:
    url = revealed(settings.clickhouse_url)
    return with_quorum(url, settings.clickhouse_quorum) if url else stores.journal_url(folder)
