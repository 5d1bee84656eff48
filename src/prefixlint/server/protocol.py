"""The server's side of the protocol. Every reply comes from the last analysis that ended."""

import asyncio
import gc
import multiprocessing
from pathlib import Path

from lsprotocol import types as lsp
from pygls.capabilities import get_capability  # type: ignore[attr-defined]
from pygls.lsp.server import LanguageServer

from prefixlint import __version__
from prefixlint.cli.project import ProjectOptions
from prefixlint.report.text import printable
from prefixlint.server import replies
from prefixlint.server.analyst import Analyst
from prefixlint.server.documents import Documents, path_of
from prefixlint.server.messages import Findings, Fixes, Hint, Hints, Job, Message, Problems
from prefixlint.source.patterns import comparable, is_within

_OBJECTS_PER_COLLECTION = 700  # Python's default: unlike a command, the server lives long
_NEVER_READ = frozenset({".git", "__pycache__"})


class Server(LanguageServer):
    def __init__(self, options: ProjectOptions) -> None:
        # pygls takes a form feed or U+2028 for a line end, and so would misplace partial changes.
        super().__init__("prefixlint", __version__, lsp.TextDocumentSyncKind.Full)
        self.options = options
        self.findings, self.hints, self.fixes = Findings(), Hints(), Fixes()
        self.problems = Problems([])
        self.analyst = Analyst(self._job, self._receive)
        self.task: asyncio.Task[None] | None = None
        self._published: dict[str, list[lsp.Diagnostic]] = {}

    def can(self, capability: str) -> bool:
        return bool(get_capability(self.client_capabilities, capability))

    def _forget_notifications(self) -> None:
        """pygls 3.0 keeps a future for each, which is nearly 2 kB for every key that is typed."""
        futures = getattr(self.protocol, "_request_futures", {})
        for key in [key for key, future in futures.items() if future.done()]:
            del futures[key]

    def _job(self) -> Job:
        documents = Documents(self.workspace, {})
        return Job(self.options, list(documents.folders), documents.buffers, self.findings.parsed)

    def _receive(self, message: Message) -> None:
        match message:
            case Findings():
                self.findings = message
                self._publish()
            case Hints():
                self.hints = message
                if self.can("workspace.inlay_hint.refresh_support"):
                    self.workspace_inlay_hint_refresh(None)
            case Fixes():
                self.fixes = message
            case Problems():
                self._tell(message)
                self._forget_notifications()

    def _publish(self) -> None:
        documents = Documents(self.workspace, self.findings.texts)
        versions = {document.uri: document.version for document in documents.open.values()}
        found: dict[str, list[lsp.Diagnostic]] = {}
        for item in self.findings.items:
            uri = documents.uri(item.finding.span.path)
            found.setdefault(uri, []).append(replies.diagnostic(item, documents))
        # What is cleared goes first, as two URIs may be spellings of one file.
        for uri in sorted({*self._published, *found, *versions}, key=found.__contains__):
            # The editor moves the marks of an open file, so they are set again even if equal.
            if uri in versions or found.get(uri) != self._published.get(uri):
                params = lsp.PublishDiagnosticsParams(uri, found.get(uri, []), versions.get(uri))
                self.text_document_publish_diagnostics(params)
        self._published = found

    def _tell(self, problems: Problems) -> None:
        """Each problem once, for as long as it lasts."""
        for error in sorted(set(problems.errors) - set(self.problems.errors)):
            text = "\n".join(map(printable, f"prefixlint: {error}".split("\n")))
            self.window_show_message(lsp.ShowMessageParams(lsp.MessageType.Error, text))
        for line in sorted(set(problems.warnings) - set(self.problems.warnings)):
            self.window_log_message(lsp.LogMessageParams(lsp.MessageType.Warning, printable(line)))
        self.problems = problems

    def hints_in(self, uri: str) -> list[tuple[lsp.Position, Hint]]:
        """Each with the end of the line on which its call now starts."""
        path, documents = path_of(uri), Documents(self.workspace, self.hints.texts)
        return [
            (documents.position(path, documents.row(path, hint.span.row)), hint)
            for hint in self.hints.items
            if hint.span.path == path
        ]


def _initialized(ls: Server, params: lsp.InitializedParams) -> None:
    if (root := ls.workspace.root_uri) and not ls.workspace.folders:
        ls.workspace.add_folder(lsp.WorkspaceFolder(root, "root"))
    if ls.can("workspace.did_change_watched_files.dynamic_registration"):
        # A prompt may be in a file of any name.
        files = lsp.DidChangeWatchedFilesRegistrationOptions([lsp.FileSystemWatcher("**/*")])
        watch = lsp.Registration("files", lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES, files)
        ls.client_register_capability(lsp.RegistrationParams([watch]))
    ls.task = asyncio.create_task(ls.analyst.run())
    ls.analyst.restart()


def _shutdown(ls: Server, params: None) -> None:
    if ls.task:
        ls.task.cancel()


def _edited(ls: Server, params: object) -> None:
    ls.analyst.restart()


def _files_changed(ls: Server, params: lsp.DidChangeWatchedFilesParams) -> None:
    for path in filter(None, (path_of(change.uri) for change in params.changes)):
        is_unread = is_within(comparable(path), ls.findings.unread)
        if _NEVER_READ.isdisjoint(Path(path).parts) and not is_unread:
            ls.analyst.repeat()
            return


def _inlay_hints(ls: Server, params: lsp.InlayHintParams) -> list[lsp.InlayHint]:
    return [
        lsp.InlayHint(end, hint.label, tooltip=_explanation(ls, hint), padding_left=True)
        for end, hint in ls.hints_in(params.text_document.uri)
        if params.range.start.line <= end.line <= params.range.end.line
    ]


def _hover(ls: Server, params: lsp.HoverParams) -> lsp.Hover | None:
    for end, hint in ls.hints_in(params.text_document.uri):
        if end.line == params.position.line:
            return lsp.Hover(_explanation(ls, hint))
    return None


def _explanation(ls: Server, hint: Hint) -> lsp.MarkupContent:
    formats = get_capability(ls.client_capabilities, "text_document.hover.content_format") or ()
    if lsp.MarkupKind.Markdown in formats:
        return replies.verbatim(hint.explanation)
    return lsp.MarkupContent(lsp.MarkupKind.PlainText, hint.explanation)


def _code_actions(ls: Server, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
    if params.context.only and lsp.CodeActionKind.QuickFix not in params.context.only:
        return []
    path, documents = path_of(params.text_document.uri), Documents(ls.workspace, ls.findings.texts)
    actions: list[lsp.CodeAction] = []
    for item in ls.findings.items:
        if item.finding.span.path == path:
            marked, asked = documents.range(item.finding.span), params.range
            if marked.start.line <= asked.end.line and asked.start.line <= marked.end.line:
                actions += replies.actions(item, ls.fixes.of.get(item.finding), documents)
    # Two findings on a line may have one remedy.
    return list({(action.title, repr(action.edit)): action for action in actions}.values())


def serve(options: ProjectOptions) -> None:
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    server = Server(options)
    server.feature(lsp.INITIALIZED)(_initialized)
    server.feature(lsp.SHUTDOWN)(_shutdown)
    for method in (
        lsp.TEXT_DOCUMENT_DID_OPEN,
        lsp.TEXT_DOCUMENT_DID_CHANGE,
        lsp.TEXT_DOCUMENT_DID_SAVE,
        lsp.TEXT_DOCUMENT_DID_CLOSE,
        lsp.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS,
    ):
        server.feature(method)(_edited)
    server.feature(lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES)(_files_changed)
    server.feature(lsp.TEXT_DOCUMENT_INLAY_HINT)(_inlay_hints)
    server.feature(lsp.TEXT_DOCUMENT_HOVER)(_hover)
    kinds = lsp.CodeActionOptions(code_action_kinds=[lsp.CodeActionKind.QuickFix])
    server.feature(lsp.TEXT_DOCUMENT_CODE_ACTION, kinds)(_code_actions)
    try:
        server.start_io()
    finally:
        for process in multiprocessing.active_children():  # one that was just starting
            process.kill()
