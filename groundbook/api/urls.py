"""Every route. An action's name is its operation id, which is public."""

from django.urls import path, re_path
from drf_spectacular.views import SpectacularSwaggerSplitView
from rest_framework.parsers import MultiPartParser

from groundbook.api.openapi import openapi_document
from groundbook.api.routes.audit import AuditViewSet
from groundbook.api.routes.batches import BatchViewSet
from groundbook.api.routes.checks import ChangeCheckViewSet
from groundbook.api.routes.context import ContextViewSet
from groundbook.api.routes.corrections import CorrectionViewSet
from groundbook.api.routes.entries import EntryViewSet
from groundbook.api.routes.environments import EnvironmentViewSet
from groundbook.api.routes.evaluation import EvaluationViewSet
from groundbook.api.routes.files import FileViewSet
from groundbook.api.routes.memories import MemoryViewSet
from groundbook.api.routes.metrics import MetricViewSet
from groundbook.api.routes.outcomes import OutcomeViewSet
from groundbook.api.routes.people import PeopleViewSet
from groundbook.api.routes.proposals import ProposalViewSet
from groundbook.api.routes.query_logs import QueryLogViewSet
from groundbook.api.routes.sources import SourceViewSet
from groundbook.api.routes.sql import SqlViewSet
from groundbook.api.routes.suggestions import SuggestionViewSet
from groundbook.api.routes.workspace import SettingsViewSet
from groundbook.api.views import UnknownRouteView

# The split view has no inline script, which the content security policy would refuse.
_reference = SpectacularSwaggerSplitView.as_view(
    url_name="api:openapi", authentication_classes=[], throttle_classes=[]
)

app_name = "api"
urlpatterns = [
    path("audit", AuditViewSet.as_view({"get": "list_events"})),
    path("audit/export", AuditViewSet.as_view({"get": "export_audit"})),
    path("alerts", AuditViewSet.as_view({"get": "list_alerts"})),
    path("imports", BatchViewSet.as_view({"post": "import_entries"})),
    path("batches/<uuid:batch_id>", BatchViewSet.as_view({"get": "read_batch"})),
    path("batches/<uuid:batch_id>/approve", BatchViewSet.as_view({"post": "approve_batch"})),
    path("batches/<uuid:batch_id>/reject", BatchViewSet.as_view({"post": "reject_batch"})),
    path("context", ContextViewSet.as_view({"post": "get_context"})),
    path("browse", ContextViewSet.as_view({"get": "browse"})),
    path("receipts", ContextViewSet.as_view({"get": "list_receipts"})),
    path("receipts/<uuid:receipt_id>", ContextViewSet.as_view({"get": "read_receipt"})),
    path("entries/<key>/receipts", ContextViewSet.as_view({"get": "list_answers_that_used"})),
    path("similar-entries", ContextViewSet.as_view({"post": "find_similar_entries"})),
    path("proposals/<uuid:proposal_id>/preview", ContextViewSet.as_view({"get": "preview_proposal"})),
    path("sources/<name>/table", ContextViewSet.as_view({"get": "describe_table"})),
    path("sources/<name>/join-path", ContextViewSet.as_view({"get": "find_join_path"})),
    path("corrections", CorrectionViewSet.as_view({"post": "report_correction"})),
    path("corrections/<key>/reports", CorrectionViewSet.as_view({"get": "list_reports"})),
    path("proposals/<proposal_id>/impact", MetricViewSet.as_view({"get": "show_impact"})),
    path("proposals/<proposal_id>/impact/<key>", MetricViewSet.as_view({"post": "compare_metric"})),
    path("proposals/<proposal_id>/rule", CorrectionViewSet.as_view({"get": "try_proposed_rule"})),
    path("entries/<key>/hits", CorrectionViewSet.as_view({"get": "count_hits"})),
    path("entries", EntryViewSet.as_view({"get": "list_entries"})),
    path("entries/<key>", EntryViewSet.as_view({"get": "read_entry", "delete": "erase_entry"})),
    path("entries/<key>/versions", EntryViewSet.as_view({"get": "list_versions"})),
    path("entries/<key>/revert", EntryViewSet.as_view({"post": "revert"})),
    path("entries/<key>/restore", EntryViewSet.as_view({"post": "restore_entry"})),
    path("entries/<key>/detach", EntryViewSet.as_view({"post": "detach_entry"})),
    path("entries/<key>/retire", EntryViewSet.as_view({"post": "retire"})),
    path("entries/<key>/transfer", EntryViewSet.as_view({"post": "transfer"})),
    path("renewals", EntryViewSet.as_view({"post": "renew"})),
    path(
        "test-questions",
        EvaluationViewSet.as_view({"get": "list_test_questions", "post": "add_test_question"}),
    ),
    path("test-questions/<uuid:question_id>", EvaluationViewSet.as_view({"delete": "remove_test_question"})),
    path("evaluations", EvaluationViewSet.as_view({"post": "evaluate", "get": "list_evaluations"})),
    path("proposals/<uuid:proposal_id>/test-questions", EvaluationViewSet.as_view({"get": "try_proposal"})),
    path("files", FileViewSet.as_view({"post": "import_files"}, parser_classes=[MultiPartParser])),
    path(
        "files/check", ChangeCheckViewSet.as_view({"post": "check_files"}, parser_classes=[MultiPartParser])
    ),
    path("exports/<file_format>", FileViewSet.as_view({"get": "export_entries"})),
    path("templates/<file_format>", FileViewSet.as_view({"get": "read_template"})),
    path("sources/<name>/promotions", FileViewSet.as_view({"post": "promote_description"})),
    path("memories", MemoryViewSet.as_view({"post": "remember", "get": "recall"})),
    path("memories/<memory_id>", MemoryViewSet.as_view({"delete": "forget"})),
    path("memories/<memory_id>/promote", MemoryViewSet.as_view({"post": "promote_memory"})),
    path("workflows", MemoryViewSet.as_view({"get": "list_workflows"})),
    path("workflows/<name>", MemoryViewSet.as_view({"put": "set_cadence"})),
    path("metrics/query", MetricViewSet.as_view({"post": "query_metrics"})),
    path("proposals/<uuid:proposal_id>/join-trial", MetricViewSet.as_view({"post": "try_join"})),
    path("metrics/preview", MetricViewSet.as_view({"post": "show_the_number"})),
    path("dimensions/preview", MetricViewSet.as_view({"post": "count_values"})),
    path("outcomes", OutcomeViewSet.as_view({"post": "report_outcome"})),
    path("entries/<key>/outcomes", OutcomeViewSet.as_view({"get": "list_outcomes"})),
    path("entries/<key>/merge", OutcomeViewSet.as_view({"post": "merge_playbooks"})),
    path("members", PeopleViewSet.as_view({"get": "list_members"})),
    path("members/<name>", PeopleViewSet.as_view({"put": "save_member", "delete": "remove_member"})),
    path(
        "members/<name>/attributes",
        PeopleViewSet.as_view({"get": "read_attributes", "put": "set_attributes"}),
    ),
    path("teams", PeopleViewSet.as_view({"get": "list_teams"})),
    path("teams/<name>", PeopleViewSet.as_view({"put": "save_team", "delete": "delete_team"})),
    path("tokens", PeopleViewSet.as_view({"get": "list_tokens", "post": "issue_token"})),
    path("tokens/<uuid:token_id>", PeopleViewSet.as_view({"delete": "revoke_token"})),
    path("proposals", ProposalViewSet.as_view({"post": "propose", "get": "list_proposals"})),
    path("reviews", ProposalViewSet.as_view({"get": "list_awaiting_review"})),
    path("proposals/<uuid:proposal_id>", ProposalViewSet.as_view({"get": "read_proposal"})),
    path("proposals/<uuid:proposal_id>/revise", ProposalViewSet.as_view({"post": "revise"})),
    path("proposals/<uuid:proposal_id>/approve", ProposalViewSet.as_view({"post": "approve"})),
    path(
        "proposals/<uuid:proposal_id>/request-changes", ProposalViewSet.as_view({"post": "request_changes"})
    ),
    path("proposals/<uuid:proposal_id>/reject", ProposalViewSet.as_view({"post": "reject"})),
    path("proposals/<uuid:proposal_id>/withdraw", ProposalViewSet.as_view({"post": "withdraw"})),
    path("proposals/<uuid:proposal_id>/comments", ProposalViewSet.as_view({"post": "comment"})),
    path("sources", SourceViewSet.as_view({"get": "list_sources"})),
    path("sources/<name>", SourceViewSet.as_view({"get": "read_source", "delete": "remove_source"})),
    path("sources/<name>/catalog", SourceViewSet.as_view({"put": "put_catalog"})),
    path("sources/<name>/ddl", SourceViewSet.as_view({"put": "put_ddl"})),
    path("sources/<name>/tables", SourceViewSet.as_view({"get": "list_tables"})),
    path("sources/<name>/profile", SourceViewSet.as_view({"get": "list_profiles"})),
    path("sources/<name>/values", SourceViewSet.as_view({"get": "find_values"})),
    path("sources/<name>/views", SourceViewSet.as_view({"get": "list_views"})),
    path(
        "sources/<name>/connection",
        SourceViewSet.as_view({"put": "connect_source", "delete": "disconnect_source"}),
    ),
    path("sources/<name>/credentials", SourceViewSet.as_view({"get": "list_team_credentials"})),
    path(
        "sources/<name>/credentials/<team>",
        SourceViewSet.as_view({"put": "set_team_credentials", "delete": "remove_team_credentials"}),
    ),
    path("sources/<name>/environments", EnvironmentViewSet.as_view({"get": "list_environments"})),
    path(
        "sources/<name>/environments/<environment>",
        EnvironmentViewSet.as_view(
            {"get": "read_environment", "put": "set_environment", "delete": "remove_environment"}
        ),
    ),
    path("sources/<name>/sync", SourceViewSet.as_view({"post": "sync_source"})),
    path("sources/<name>/confirm-loss", SourceViewSet.as_view({"post": "confirm_loss"})),
    path("sources/<name>/lineage", SourceViewSet.as_view({"get": "read_lineage"})),
    path("sources/<name>/restore-table", SourceViewSet.as_view({"post": "restore_table"})),
    path("sources/<name>/changes", SourceViewSet.as_view({"get": "list_changes"})),
    path(
        "sources/<name>/query-log",
        QueryLogViewSet.as_view(
            {"get": "list_query_logs", "post": "add_query_log", "delete": "clear_query_log"}
        ),
    ),
    path(
        "sources/<name>/query-log/<uuid:log_id>",
        QueryLogViewSet.as_view({"get": "read_query_log", "delete": "forget_query_log"}),
    ),
    path("sources/<name>/impact", SourceViewSet.as_view({"post": "foresee_impact"})),
    path("sql/check", SqlViewSet.as_view({"post": "check_sql"})),
    path("sql/run", SqlViewSet.as_view({"post": "run_sql"})),
    path("sql/rules", SqlViewSet.as_view({"get": "list_sql_rules", "put": "set_error_rules"})),
    path("suggestions", SuggestionViewSet.as_view({"get": "list_suggestions"})),
    path("suggestions/draft", SuggestionViewSet.as_view({"post": "draft_suggestions"})),
    path("suggestions/propose", SuggestionViewSet.as_view({"post": "propose_suggestions"})),
    path(
        "suggestions/<uuid:suggestion_id>/propose", SuggestionViewSet.as_view({"post": "propose_suggestion"})
    ),
    path(
        "suggestions/<uuid:suggestion_id>/dismiss", SuggestionViewSet.as_view({"post": "dismiss_suggestion"})
    ),
    path(
        "suggestions/<uuid:suggestion_id>/numbers",
        SuggestionViewSet.as_view({"post": "show_suggested_numbers"}),
    ),
    path("gaps", SuggestionViewSet.as_view({"get": "list_gaps"})),
    path("status", SettingsViewSet.as_view({"get": "read_status"})),
    path("settings", SettingsViewSet.as_view({"get": "read_settings", "patch": "change_settings"})),
    path("settings/impact", SettingsViewSet.as_view({"post": "preview_settings"})),
    path("policies", SettingsViewSet.as_view({"get": "list_policies"})),
    path("policies/<kind>", SettingsViewSet.as_view({"put": "save_policy"})),
    path("sources/<name>/access", SettingsViewSet.as_view({"put": "restrict_source"})),
    path("webhook", SettingsViewSet.as_view({"put": "set_webhook", "delete": "remove_webhook"})),
    path("openapi.json", openapi_document, name="openapi"),
    path("docs", _reference),
    re_path("", UnknownRouteView.as_view()),
]
