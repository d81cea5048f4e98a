from django.urls import path

from agents.api import agents, bundles, catalogue, drafts, releases, reviews, switches

urlpatterns = [
    *agents.Agents.urls("agents", "slug"),
    *drafts.Bindings.urls("agents/<slug:slug>/bindings", "int"),
    *drafts.Rules.urls("agents/<slug:slug>/rules", "int"),
    *drafts.Caps.urls("agents/<slug:slug>/caps", "int"),
    path("agents/<slug:slug>/draft", releases.draft),
    path("agents/<slug:slug>/publish", releases.publish),
    path("agents/<slug:slug>/rollback", releases.rollback),
    path("agents/<slug:slug>/versions", releases.version_list),
    path("agents/<slug:slug>/versions/<int:number>", releases.version_detail),
    path("agents/<slug:slug>/versions/<int:number>/restore", releases.restore),
    path("agents/<slug:slug>/reviews", reviews.ask),
    path("agents/<slug:slug>/bundle", bundles.export),
    path("bundles", bundles.upload),
    path("reviews", reviews.review_list),
    path("reviews/<int:review_id>", reviews.review_detail),
    path("reviews/<int:review_id>/approve", reviews.approve),
    path("reviews/<int:review_id>/reject", reviews.reject),
    path("reviews/<int:review_id>/withdraw", reviews.withdraw),
    *catalogue.LanguageModels.urls("models", "slug"),
    *catalogue.CatalogueRules.urls("catalogue-rules", "int"),
    path("stop-switches", switches.stop_switches),
    path("stop-switches/<int:switch_id>/lift", switches.lift),
]
