from config.accounts.admin import groups, home, people, sign_ins, signing_keys, tokens  # noqa: F401
