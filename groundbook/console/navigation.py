"""Finding the pages, and the menu that leads to them."""

import pkgutil
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from importlib import import_module
from types import ModuleType

from django.urls import reverse

from governance.models import Member, Role
from groundbook.console import pages


class Section(StrEnum):
    """The sidebar's groups, in order. Those of SETTINGS are tabs under one link."""

    KNOWLEDGE = "Knowledge"
    WAREHOUSE = "Warehouse"
    AGENTS = "Agents"
    SETTINGS = "Settings"


@dataclass(frozen=True)
class NavItem:
    title: str
    url_name: str
    icon: str = ""  # a Material Symbols name
    section: Section = Section.KNOWLEDGE
    order: int = 50
    role: Role = Role.VIEWER

    @property
    def url(self) -> str:
        return reverse(f"console:{self.url_name}")


@dataclass(frozen=True)
class Menu:
    sections: dict[Section, list[NavItem]]
    settings: list[NavItem]
    active: NavItem | None


@cache
def page_modules() -> list[ModuleType]:
    return [import_module(f"{pages.__name__}.{each.name}") for each in pkgutil.iter_modules(pages.__path__)]


def menu_for(member: Member, path: str) -> Menu:
    """The items open to the member. The active one is that whose address is the path's longest prefix."""
    offered = (item for module in page_modules() for item in getattr(module, "navigation", ()))
    items = sorted((item for item in offered if member.has_role(item.role)), key=lambda item: item.order)
    sections = {section: [item for item in items if item.section == section] for section in Section}
    home = reverse("console:home")
    around = [item for item in items if path.startswith(item.url) and (item.url != home or path == home)]
    return Menu(
        settings=sections.pop(Section.SETTINGS),
        sections={section: listed for section, listed in sections.items() if listed},
        active=max(around, key=lambda item: len(item.url), default=None),
    )
