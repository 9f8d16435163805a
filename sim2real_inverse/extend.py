"""What another package needs to add a driver, an importer or a twin term."""

from sim2real_inverse.drivers.driver import Driver
from sim2real_inverse.inverse_model.terms import JointTerm, Motion
from sim2real_inverse.tools.importers.request import Found, Importer, Request

__all__ = ["Driver", "Found", "Importer", "JointTerm", "Motion", "Request"]
