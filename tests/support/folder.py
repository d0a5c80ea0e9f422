"""Folders of mappings, written from text."""

import pickle
from dataclasses import replace
from functools import cache
from textwrap import dedent
from unittest.mock import patch

import pytest

from hookmap.mapping.yaml_reader import read_document
from hookmap.model.problem import InvalidMappingError
from hookmap.project import folder
from hookmap.project.load import load_project

CONNECTIONS = """\
stripe: {type: stripe}
hook: {type: webhook}
airtable: {type: airtable}
out: {type: http, baseUrl: "https://api.example.com"}
"""
HEAD = "source: {connection: hook}\ndestination: {connection: out, path: /x}\n"
"""The first two lines of a mapping from any JSON to an API."""


def write_folder(directory, files):
    for name, content in {"connections.yaml": CONNECTIONS, **files}.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
    return directory


def problems_in(directory, files):
    with pytest.raises(InvalidMappingError) as refused:
        load_project(write_folder(directory, files))
    return refused.value.problems


def load_parsing_once(directory):
    """`load_project`, for the thousands of tests that share a few texts."""
    with patch.object(folder, "read_document", _read_document):
        return load_project(directory)


def _read_document(file, content):
    document = pickle.loads(_pickled_document(content))  # A copy, which its test may change.
    return read_document(file, content) if document.problems else replace(document, file=file)


@cache
def _pickled_document(content):
    return pickle.dumps(read_document("", content))
