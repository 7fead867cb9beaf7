class driver:
    active = None

    @classmethod
    def set_active(cls, active):
        cls.active = active
