import pytest

from tests.support.clusters import CLOUDS
from tests.support.order import missing_edges, needless_edges
from tests.support.stack_files import config_of, deploy_config


@pytest.mark.parametrize("cloud", CLOUDS)
def test_the_order_is_the_designed_graph_and_no_more(cloud):
    deployment = deploy_config(config_of(cloud))
    assert missing_edges(deployment, cloud) == []
    assert needless_edges(deployment, cloud) == []
