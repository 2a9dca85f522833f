"""A product's reference images."""

import io
from threading import Semaphore
from typing import Annotated, Any

import PIL.Image
from fastapi import APIRouter, Header, Query, Request, Response

from packshot import images
from packshot.errors import NotFound
from packshot.image_files import open_header
from packshot_workers.api.access import MAY_CHANGE
from packshot_workers.api.answers import Accepted
from packshot_workers.api.bodies import BINARY_SCHEMA, image_spec, read_image
from packshot_workers.api.dependencies import Submit, TheService
from packshot_workers.api.inputs import ImageId, ImageOptions, ProductId
from packshot_workers.errors import storage_errors
from packshot_workers.jobs.orders import AddImage, DeleteImage, Image

router = APIRouter(tags=["images"])

_IMAGE = "/v1/products/{product_id}/images/{image_id}"
_UPLOAD: dict[str, Any] = {
    "status_code": 202,
    "response_model": Accepted,
    "dependencies": MAY_CHANGE,
    "openapi_extra": image_spec(ImageOptions),
}
Options = Annotated[ImageOptions, Query()]

# The largest image takes some hundreds of megabytes to decode.
_one_preview_at_a_time = Semaphore()


@router.post("/v1/products/{product_id}/images", **_UPLOAD)
async def add_image(request: Request, submit: Submit, product_id: ProductId, options: Options) -> Response:
    """Add an image, named by its content. Creates the product if need be."""
    return await _upload(request, submit, product_id, None, options)


@router.put(_IMAGE, **_UPLOAD)
async def put_image(
    request: Request, submit: Submit, product_id: ProductId, image_id: ImageId, options: Options
) -> Response:
    """Add or replace the image of this id. Creates the product if need be."""
    return await _upload(request, submit, product_id, image_id, options)


@router.delete(_IMAGE, status_code=202, response_model=Accepted, dependencies=MAY_CHANGE)
async def delete_image(submit: Submit, product_id: ProductId, image_id: ImageId) -> Response:
    return await submit(DeleteImage(product_id=product_id, image_id=image_id))


@router.get(
    _IMAGE,
    response_class=Response,
    responses={200: {"content": {"image/*": {"schema": BINARY_SCHEMA}}}, 304: {"description": "Not modified"}},
)
def get_image(
    service: TheService,
    product_id: ProductId,
    image_id: ImageId,
    max_side: Annotated[int | None, Query(ge=16, le=2048)] = None,
    if_none_match: Annotated[str | None, Header()] = None,
) -> Response:
    """The original file; with `max_side`, an upright JPEG, and the original's size in `Packshot-Image-Size`."""
    contents = {image.image_id: image.content for image in service.reading().product(product_id).images}
    if image_id not in contents:
        raise NotFound(f"the product {product_id!r} has no image {image_id!r}")
    headers = {"ETag": f'"{contents[image_id]}"', "Cache-Control": "private, no-cache"}
    if if_none_match == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    if max_side is None:
        original = _original(service, contents[image_id])
        return Response(original, headers=headers, media_type=PIL.Image.MIME.get(str(open_header(original).format)))
    with _one_preview_at_a_time:
        picture = images.load(_original(service, contents[image_id]), max_side)
    preview = io.BytesIO()
    PIL.Image.fromarray(picture.pixels).save(preview, "JPEG", quality=88)
    headers["Packshot-Image-Size"] = "{}x{}".format(*picture.size)
    return Response(preview.getvalue(), headers=headers, media_type="image/jpeg")


def _original(service: TheService, content: str) -> bytes:
    with storage_errors():
        return service.originals.get(content)


async def _upload(
    request: Request, submit: Submit, product_id: str, image_id: str | None, options: ImageOptions
) -> Response:
    upload, options = await read_image(request, options)
    image = Image(image_id=image_id, region=options.parsed_region(), data=upload.required())
    return await submit(AddImage(product_id=product_id, image=image), bulk=options.bulk)
