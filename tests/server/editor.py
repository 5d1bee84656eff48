"""An editor for tests and benchmarks: pygls's client, on the stdio of `prefixlint server`."""

import asyncio
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from lsprotocol import types as lsp
from pygls.lsp.client import LanguageClient

PATIENCE = 120  # seconds, so that a broken server fails a test and does not hang it
CAPABILITIES = lsp.ClientCapabilities(
    text_document=lsp.TextDocumentClientCapabilities(
        hover=lsp.HoverClientCapabilities(content_format=[lsp.MarkupKind.Markdown])
    ),
    workspace=lsp.WorkspaceClientCapabilities(
        inlay_hint=lsp.InlayHintWorkspaceClientCapabilities(refresh_support=True),
        did_change_watched_files=lsp.DidChangeWatchedFilesClientCapabilities(True),
    ),
)
LINE_END = re.compile(r"\r\n|\r|\n")


class Editor:
    """Names are relative to `root`. Columns count UTF-16 units unless told otherwise."""

    def __init__(
        self,
        root: Path,
        *,
        capabilities: lsp.ClientCapabilities = CAPABILITIES,
        has_folder: bool = True,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.root, self.texts, self.version = root, dict[str, str](), 0
        self.published: list[lsp.PublishDiagnosticsParams] = []
        self.shown: list[lsp.ShowMessageParams] = []
        self.logged: list[lsp.LogMessageParams] = []
        self.registered: list[lsp.RegistrationParams] = []
        self.hinted: list[int] = []  # the versions after which hints were renewed
        self.runner, self.client = asyncio.Runner(), LanguageClient("editor", "1")
        for method, received in {
            lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS: self.published,
            lsp.WINDOW_SHOW_MESSAGE: self.shown,
            lsp.WINDOW_LOG_MESSAGE: self.logged,
            lsp.CLIENT_REGISTER_CAPABILITY: self.registered,
        }.items():
            self.client.feature(method)(_appending(received))
        self.client.feature(lsp.WORKSPACE_INLAY_HINT_REFRESH)(
            lambda _: self.hinted.append(max((p.version or 0 for p in self.published), default=0))
        )
        # With -P, as for the installed command, the working directory is not on the path.
        command = (sys.executable, "-P", "-m", "prefixlint", "server", "--stdio")
        self.runner.run(self.client.start_io(*command, cwd=root, env=env))
        self.process = self.client._server
        root_uri = root.as_uri() if has_folder else None
        self.ask(lsp.INITIALIZE, lsp.InitializeParams(capabilities, root_uri=root_uri))
        self.client.initialized(lsp.InitializedParams())

    def __enter__(self) -> "Editor":
        return self

    def __exit__(self, *error: object) -> None:
        if self.process.returncode is None:
            self.ask(lsp.SHUTDOWN, None)
            self.client.exit(None)
        self.errors = self.runner.run(asyncio.wait_for(self.process.stderr.read(), PATIENCE))
        self.runner.run(self.client.stop())
        self.runner.close()

    def ask(self, method: str, params: object):
        async def request():
            reply = self.client.protocol.send_request_async(method, params)
            return await asyncio.wait_for(reply, PATIENCE)

        return self.runner.run(request())

    def until(self, condition: Callable[[], object]):
        async def poll():
            while not (found := condition()):
                await asyncio.sleep(0.005)
            return found

        return self.runner.run(asyncio.wait_for(poll(), PATIENCE))

    def uri(self, name: str) -> str:
        return (self.root / name).as_uri()

    def document(self, name: str) -> lsp.TextDocumentIdentifier:
        return lsp.TextDocumentIdentifier(self.uri(name))

    def move_to(self, root: Path) -> None:
        for name in list(self.texts):
            self.close(name)
        added, removed = ([lsp.WorkspaceFolder(top.as_uri(), "")] for top in (root, self.root))
        event = lsp.WorkspaceFoldersChangeEvent(added, removed)
        self.client.workspace_did_change_workspace_folders(
            lsp.DidChangeWorkspaceFoldersParams(event)
        )
        self.root = root
        self.shown.clear()

    def type(self, name: str, text: str) -> None:
        """Opens the file if need be, and does not wait."""
        self.version += 1
        if name in self.texts:
            document = lsp.VersionedTextDocumentIdentifier(self.version, self.uri(name))
            change = lsp.TextDocumentContentChangeWholeDocument(text)
            params = lsp.DidChangeTextDocumentParams(document, [change])
            self.client.text_document_did_change(params)
        else:
            item = lsp.TextDocumentItem(self.uri(name), "python", self.version, text)
            self.client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))
        self.texts[name] = text

    def findings_after(self, name: str, text: str) -> None:
        self.type(name, text)
        self.until(lambda: any(each.version == self.version for each in self.published[::-1]))

    def edit(self, name: str, text: str | None = None) -> None:
        """Waits for the findings and the hints. With no text, it is that of the file."""
        self.findings_after(name, (self.root / name).read_text("utf-8") if text is None else text)
        self.until(lambda: self.version in self.hinted)

    def close(self, name: str) -> None:
        del self.texts[name]
        self.client.text_document_did_close(lsp.DidCloseTextDocumentParams(self.document(name)))

    def changed_on_disk(self, name: str) -> None:
        event = lsp.FileEvent(self.uri(name), lsp.FileChangeType.Changed)
        self.client.workspace_did_change_watched_files(lsp.DidChangeWatchedFilesParams([event]))

    def diagnostics(self, name: str) -> list[lsp.Diagnostic]:
        own = (each for each in reversed(self.published) if each.uri == self.uri(name))
        return next((list(each.diagnostics) for each in own), [])

    def codes(self, name: str) -> list[str]:
        return [diagnostic.code for diagnostic in self.diagnostics(name)]

    def hints(self, name: str) -> list[lsp.InlayHint]:
        params = lsp.InlayHintParams(self.document(name), _lines(0, 99_999))
        return list(self.ask(lsp.TEXT_DOCUMENT_INLAY_HINT, params))

    def hover(self, name: str, line: int) -> lsp.Hover | None:
        params = lsp.HoverParams(self.document(name), lsp.Position(line, 12))
        return self.ask(lsp.TEXT_DOCUMENT_HOVER, params)

    def actions(self, name: str, line: int) -> list[lsp.CodeAction]:
        context = lsp.CodeActionContext([])
        params = lsp.CodeActionParams(self.document(name), _lines(line, line), context)
        return list(self.ask(lsp.TEXT_DOCUMENT_CODE_ACTION, params))

    def applied(self, name: str, action: lsp.CodeAction) -> str:
        text = self.texts[name]
        for edit in reversed(action.edit.changes[self.uri(name)]):
            start, end = _offset(text, edit.range.start), _offset(text, edit.range.end)
            text = text[:start] + edit.new_text + text[end:]
        return text


def marked(text: str, place: lsp.Range, encoding: str = "utf-16-le") -> str:
    return text[_offset(text, place.start, encoding) : _offset(text, place.end, encoding)]


def _offset(text: str, position: lsp.Position, encoding: str = "utf-16-le") -> int:
    start = [0, *(end.end() for end in LINE_END.finditer(text))][position.line]
    size = position.character * len("a".encode(encoding))
    return start + len(text[start:].encode(encoding)[:size].decode(encoding))


def _lines(first: int, last: int) -> lsp.Range:
    return lsp.Range(lsp.Position(first, 0), lsp.Position(last, 0))


def _appending(received: list) -> Callable[[object], None]:
    return lambda params: received.append(params)
