"""The file that the chat page offers to attach, for each of the demo's agents."""

from collections.abc import Callable
from typing import Any, NamedTuple

from django.utils.translation import gettext_lazy as _

from agents.examples import carrier_bill, month_end


class Sample(NamedTuple):
    file_name: str
    offer: Any
    as_csv: Callable[[], bytes]


SAMPLES = {
    carrier_bill.AGENT: Sample(
        carrier_bill.FILE_NAME, _("Attach the sample parcel bill"), carrier_bill.as_csv
    ),
    month_end.AGENT: Sample(
        month_end.FILE_NAME, _("Attach the sample month-end list"), month_end.as_csv
    ),
}
