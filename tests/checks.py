"""Assertions about recognitions, and files in a chosen format."""

import io

from packshot.evaluation import outline_overlap


def assert_found(recognition, product_id, outline=None, overlap=0.8):
    assert (recognition.status, [match.product_id for match in recognition.matches]) == ("match", [product_id]), (
        recognition
    )
    assert recognition.candidates[0].product_id == product_id
    if outline:
        assert outline_overlap(recognition.matches[0].outline, outline) >= overlap


def assert_unknown(recognition):
    assert (recognition.status, recognition.matches) == ("unknown", []), recognition


def saved(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()
