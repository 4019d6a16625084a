"""Every tool. The MCP tool list, `repogate call` and the tool reference all come from here."""

from typing import Any

from repogate.tools import (
    changes,
    diff,
    history,
    jobs,
    listing,
    overview,
    read,
    search,
    status,
    symbols,
    sync,
    write,
)
from repogate.tools.tool import Tool

_ALL: list[Tool[Any, Any]] = [
    overview.list_projects,
    overview.health_check,
    overview.get_project,
    listing.list_files,
    read.read_file,
    read.read_files,
    search.search_code,
    symbols.find_symbol,
    status.git_status,
    changes.list_changed_files,
    diff.get_diff,
    history.git_log,
    history.git_blame,
    write.write_file,
    write.edit_files,
    write.apply_patch,
    write.move_path,
    write.delete_path,
    write.undo,
    jobs.run_command,
    jobs.get_job,
    jobs.list_jobs,
    jobs.cancel_job,
    sync.git_fetch,
    sync.git_sync_fast_forward,
]
TOOLS = {tool.name: tool for tool in _ALL}
