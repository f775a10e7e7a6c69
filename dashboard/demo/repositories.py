"""The made-up team's repositories."""

from collections.abc import Mapping

Branches = Mapping[str, Mapping[str, str]]
"""Branch, then path, then content."""

MAIN = "main"
STOREFRONT, BILLING, PLATFORM = "storefront", "billing-api", "platform-tools"

SOURCE_FILES: dict[str, list[str]] = {
    STOREFRONT: ["package.json", "src/cart/total.ts", "src/checkout/page.tsx", "e2e/checkout.spec.ts"],
    BILLING: [
        "pyproject.toml",
        "billing/invoices.py",
        "billing/migrations/0001_initial.py",
        "tests/test_invoices.py",
    ],
    PLATFORM: ["go.mod", "justfile", "cmd/deploy/main.go", "terraform/main.tf"],
}


def files(name: str) -> Branches:
    return {
        MAIN: {
            "README.md": f"# {name}\n\nPart of the Signbook demo.\n",
            **dict.fromkeys(SOURCE_FILES[name], ""),
        }
    }
