import json
import platform
import subprocess
import sys

import pytest

# In a process of its own, since the engine is loaded only once in each.
_SCRIPT = """
import json, sys, psutil
from audit.embedded import open_embedded
from gateway.footprint import shed_start_up

client = open_embedded(sys.argv[1], {})
before = psutil.Process().memory_info().rss
shed_start_up()
shed = before - psutil.Process().memory_info().rss
changed = client.raw_query("SELECT name FROM system.server_settings WHERE changed").decode().split()
print(json.dumps({"shed": shed, "changed": changed, "arrow": "pyarrow" in sys.modules}))
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="pages are given back only with glibc")
def test_the_engine_takes_its_settings_and_still_answers_once_its_pages_are_given_back(tmp_path):
    found = json.loads(subprocess.check_output([sys.executable, "-c", _SCRIPT, tmp_path], timeout=120))

    assert {"mark_cache_size", "max_parts_cleaning_thread_pool_size"} <= set(found["changed"])
    assert found["shed"] > 20_000_000
    assert not found["arrow"]
