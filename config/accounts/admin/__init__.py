from config.accounts.admin import (  # noqa: F401
    company_accounts,
    groups,
    home,
    people,
    second_factors,
    service_accounts,
    sign_ins,
    signing_keys,
    tokens,
)
