"""The templates of all pages, which share `frame.html` and `page.css`."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from sensor import __version__


def page_templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("sensor.reports", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["version"] = __version__
    return templates
