from tactful.models.detection.router import Router
from tactful.models.detection.spec import TABLE_FILE
from tactful.models.training.detector import fit_detector

TEXTS = {
    "en": ["the children are playing in the garden", "we will meet at the station tonight"] * 20,
    "el": ["τα παιδιά παίζουν στον κήπο", "θα βρεθούμε στον σταθμό απόψε"] * 20,
    "fi": ["lapset leikkivät puutarhassa", "tapaamme asemalla tänä iltana"] * 20,
}


def test_built_in_languages_get_columns_and_the_rest_teach_doubt(tmp_path):
    spec = fit_detector(TEXTS, tmp_path)
    assert spec.columns == ("el", "el-Latn", "en", "und")
    texts = ["the children will meet", "τα παιδιά στον σταθμό", "lapset asemalla iltana", "привет"]
    routes = Router(tmp_path / TABLE_FILE, spec, ["en", "el"]).route(texts, [None] * len(texts))
    assert [route.certain and route.scored_as for route in routes] == ["en", "el", False, False]
