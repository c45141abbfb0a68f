<annotation>
<filename>BloodImage_00235.jpg</filename>
<size><width>320</width><height>240</height><depth>3</depth></size>
<object><name>RBC</name><bndbox><xmin>1</xmin><ymin>83</ymin><xmax>44</xmax><ymax>142</ymax></bndbox></object>
<object><name>RBC</name><bndbox><xmin>74</xmin><ymin>104</ymin><xmax>126</xmax><ymax>163</ymax></bndbox></object>
<object><name>RBC</name><bndbox><xmin>241</xmin><ymin>172</ymin><xmax>302</xmax><ymax>234</ymax></bndbox></object>
<object><name>WBC</name><bndbox><xmin>117</xmin><ymin>51</ymin><xmax>234</xmax><ymax>168</ymax></bndbox></object>
</annotation>
