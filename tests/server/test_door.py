"""Addresses on ports that only root may listen on."""

from contextlib import closing

import httpx2
import pytest

from repogate.audit.refusals import Refusals
from repogate.server.door import Door


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("port", "host", "origin", "status"),
    [
        (80, "localhost", "http://localhost", 404),
        (443, "localhost:443", "http://localhost:443", 404),
        (443, "localhost:443", "http://localhost", 403),
        (8080, "localhost", "http://localhost:8080", 421),
    ],
)
async def test_a_default_port_may_be_left_out_and_no_other(repo, serve, port, host, origin, status):
    site = serve(repo.root).gate.site
    with closing(Refusals(site.audit)) as refusals:
        door = Door(None, None, "", {f"http://localhost:{port}"}, None, site.settings.limits, refusals)
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(door)) as client:
            response = await client.get(f"http://{host}/", headers={"Origin": origin})
    assert response.status_code == status
