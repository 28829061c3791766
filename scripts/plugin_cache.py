#!/usr/bin/python3
"""Describe the built plugin in the JSON form that hotdoc reads.

GStreamer's own tool for this, gst-hotdoc-plugins-scanner, is not in Debian's packages.
"""

import argparse
import json
import re
from typing import Any

import gi

gi.require_version("Gst", "1.0")
from gi.repository import GObject, Gst  # noqa: E402

Description = dict[str, Any]

MUTABLE = {
    Gst.PARAM_MUTABLE_PLAYING: "playing",
    Gst.PARAM_MUTABLE_PAUSED: "paused",
    Gst.PARAM_MUTABLE_READY: "ready",
}


def as_text(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, GObject.GEnum):
        return f"{value.value_nick} ({int(value)})"
    if isinstance(value, Gst.Structure):
        return value.to_string()
    if isinstance(value, float):
        return f"{value:g}"
    return str(value).lower() if isinstance(value, bool) else str(value)


def describe_property(element: Gst.Element, spec: GObject.ParamSpec) -> Description:
    description = {
        "blurb": spec.blurb,
        "conditionally-available": bool(spec.flags & Gst.PARAM_CONDITIONALLY_AVAILABLE),
        "construct": bool(spec.flags & GObject.ParamFlags.CONSTRUCT),
        "construct-only": bool(spec.flags & GObject.ParamFlags.CONSTRUCT_ONLY),
        "controllable": bool(spec.flags & Gst.PARAM_CONTROLLABLE),
        "default": as_text(element.get_property(spec.name)),
        "mutable": next((state for flag, state in MUTABLE.items() if spec.flags & flag), "null"),
        "readable": bool(spec.flags & GObject.ParamFlags.READABLE),
        "type": spec.value_type.name,
        "writable": bool(spec.flags & GObject.ParamFlags.WRITABLE),
    }
    if hasattr(spec, "minimum"):
        description |= {"min": as_text(spec.minimum), "max": as_text(spec.maximum)}
    return description


def describe_enum(value: GObject.GEnum) -> Description:
    values = [
        {"desc": member.value_name, "name": member.value_nick, "value": str(number)}
        for number, member in sorted(value.__enum_values__.items())
    ]
    return {"kind": "enum", "values": values}


def describe_pad(template: Gst.PadTemplate) -> Description:
    field_a_line = re.sub(r", ([\w-]+)=\(\w+\)", r"\n  \1: ", template.get_caps().to_string())
    return {
        "caps": field_a_line.replace("\n", ":\n", 1) + "\n",
        "direction": template.direction.value_nick,
        "presence": template.presence.value_nick,
    }


def hierarchy(gtype: GObject.GType) -> list[str]:
    return [gtype.name, *(hierarchy(gtype.parent) if gtype.depth > 1 else [])]


def describe_plugin(plugin: Gst.Plugin) -> Description:
    element = Gst.ElementFactory.make(plugin.get_name())
    factory = element.get_factory()
    specs = [spec for spec in element.list_properties() if spec.owner_type == element.__gtype__]
    described = {key: factory.get_metadata(key) for key in ("author", "description", "klass")} | {
        "hierarchy": hierarchy(element.__gtype__),
        "pad-templates": {
            template.name_template: describe_pad(template)
            for template in element.get_pad_template_list()
        },
        "properties": {spec.name: describe_property(element, spec) for spec in specs},
        "rank": Gst.Rank(factory.get_rank()).value_nick,
    }
    return {
        "description": plugin.get_description(),
        "elements": {factory.get_name(): described},
        "filename": f"gst{plugin.get_name()}",
        "license": plugin.get_license(),
        "other-types": {
            spec.value_type.name: describe_enum(element.get_property(spec.name))
            for spec in specs
            if spec.value_type.is_a(GObject.TYPE_ENUM)
        },
        "package": plugin.get_package(),
        "source": plugin.get_source(),
        "tracers": {},
        "url": plugin.get_origin(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plugin", help="the path of libgstderain.so")
    args = parser.parse_args()

    Gst.init(None)
    plugin = Gst.Plugin.load_file(args.plugin)
    print(json.dumps({plugin.get_name(): describe_plugin(plugin)}, indent=4, sort_keys=True))


if __name__ == "__main__":
    main()
