from pydantic import Field

from governance.content import Name
from groundbook.api.routes.files import Upload
from groundbook.api.views import ApiRequest, WorkspaceViewSet
from interchange.checking.check import check_change
from interchange.checking.markdown import as_markdown
from interchange.checking.result import ChangeCheck
from interchange.files import read_uploads
from interchange.reading import Options


class CheckOptions(Options):
    environment: Name | None = Field(None, description="Also run each changed metric in this environment.")


class ChangeCheckOut(ChangeCheck):
    markdown: str = Field(description="All of it, for a comment on a pull request.")


class ChangeCheckViewSet(WorkspaceViewSet):
    tag = "Files"

    def check_files(self, request: ApiRequest, body: Upload, query: CheckOptions) -> ChangeCheckOut:
        """What importing these files would make worse. It changes nothing, so a read-only token will do."""
        self.end_transaction()
        bundle = read_uploads((file.name or "", file) for file in body.files)
        check = check_change(request.actor, bundle, query, query.environment)
        return ChangeCheckOut(**dict(check), markdown=as_markdown(check))
