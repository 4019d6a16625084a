"""The whole sign-in: the SDK's client, a proxy that ends TLS, and Chromium on the consent page."""

import shutil
from http.server import ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import httpx2
import pytest
from mcp.client.oauth import BrowserAuth
from playwright.async_api import async_playwright

from http_client import HttpServer, OAuthClient, sdk_client, token_command, two_projects
from mcp_client import ERAS
from tls_proxy import QuietHandler, TlsProxy, serving

pytestmark = pytest.mark.anyio
BROWSERS = ("chromium", "chromium-browser", "google-chrome")


class ClientSite(QuietHandler):
    """Frames the address after `/frame?`, and hands any other request on to an app."""

    def do_GET(self):
        path, _, query = self.path.partition("?")
        self.send_response(200 if path == "/frame" else 302)
        self.send_header("Content-Type", "text/html")
        self.send_header("Location", f"repogate-test-app://signed-in?{query}")
        self.end_headers()
        self.wfile.write(f'<iframe src="{query}"></iframe>'.encode())


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
def proxy():
    with serving(TlsProxy()) as running:
        yield running


@pytest.fixture(scope="module")
def server(tmp_path_factory, proxy):
    with HttpServer(
        two_projects(tmp_path_factory.mktemp("browser")), public=proxy.origin, token=None
    ) as running:
        proxy.upstream_port = running.port
        yield running


@pytest.fixture(scope="module")
def site():
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), ClientSite)) as running:
        yield f"http://127.0.0.1:{running.server_port}"


@pytest.fixture(scope="module")
async def browser(proxy):
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    assert program, "These tests need Chromium on PATH. scripts/test installs it."
    flags = [
        f"--ignore-certificate-errors-spki-list={proxy.key_pin}",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--no-proxy-server",
        "--disable-gpu",
    ]
    async with (
        async_playwright() as playwright,
        await playwright.chromium.launch(executable_path=program, args=flags) as chromium,
    ):
        yield await chromium.new_context(viewport={"width": 320, "height": 700})


@pytest.fixture
async def page(browser):
    async with await browser.new_page() as tab:
        yield tab


async def allow(page, code):
    await page.get_by_label("Pairing code").fill(code)
    await page.get_by_role("button", name="Allow").click(no_wait_after=True)


async def test_the_sdks_client_signs_in_with_only_the_url_and_calls_tools_in_both_eras(server, proxy, page):
    visits = []

    async def consent(url):
        visits.append(url)
        await page.goto(url)
        await page.get_by_label("shop").check()
        await page.get_by_label("write").check()
        await page.get_by_label("search").uncheck()
        await allow(page, "WRONG-GUESS")
        assert "code is wrong" in await page.get_by_role("alert").inner_text()
        await allow(page, token_command(server.machine, "pair"))

    def trusting():
        return httpx2.AsyncClient(verify=proxy.trust, trust_env=False)

    auth = BrowserAuth("Desk Agent", open_url=consent, http_client_factory=trusting)
    for era in ERAS:
        async with sdk_client(f"{proxy.origin}/mcp", era, auth=auth, verify=proxy.trust) as client:
            tools = {tool.name for tool in (await client.list_tools()).tools}
            await client.call_tool("write_file", {"path": era, "content": "signed in"})
            read = await client.call_tool("read_file", {"path": era})
        assert "signed in" in read.content[0].text
        assert "search_code" not in tools
        assert server.records()[-1]["caller"].startswith("desk-agent")
    assert len(visits) == 1


async def test_a_callback_may_redirect_on_to_an_apps_own_scheme(server, proxy, site, page):
    client = OAuthClient(server, redirect_uris=[f"{site}/callback"])
    await page.goto(proxy.origin + client.page())
    await page.get_by_label("shop").check()
    async with page.expect_request(lambda request: request.url.startswith("repogate-test-app:")) as handed_on:
        await allow(page, token_command(server.machine, "pair"))
    [code] = parse_qs(urlsplit((await handed_on.value).url).query)["code"]
    assert server.accepts(client.exchange(code).json()["access_token"])


async def test_a_clients_name_stays_text_and_the_page_fits_a_phone_but_no_frame(server, proxy, site, page):
    name = '<img src=x onerror="document.title=1">' + "W" * 40
    address = proxy.origin + OAuthClient(server, client_name=name).page()
    await page.goto(address)
    assert name in await page.get_by_role("heading").inner_text()
    assert await page.locator("img").count() == 0
    assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    await page.goto(f"{site}/frame?{address}")
    [frame] = page.main_frame.child_frames
    assert await frame.locator("form").count() == 0
