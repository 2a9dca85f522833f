"""The catalog as a whole."""

from fastapi import APIRouter, Response

from packshot.results import Info
from packshot_workers.api.access import MAY_CHANGE
from packshot_workers.api.answers import Accepted
from packshot_workers.api.dependencies import Submit, TheService
from packshot_workers.jobs.orders import Train

router = APIRouter(tags=["catalog"])


@router.get("/v1/catalog")
def get_catalog(service: TheService) -> Info:
    return service.reading().info()


@router.post("/v1/trainings", status_code=202, response_model=Accepted, dependencies=MAY_CHANGE)
async def train(submit: Submit) -> Response:
    """Retrain now. The service does so by itself whenever the catalog has outgrown its tree."""
    return await submit(Train())
